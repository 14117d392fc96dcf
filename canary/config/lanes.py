"""The lanes, in the order of a report. Each has a module of its name in `canary.lanes`."""

LANES = {
    "pinned": "the lock file",
    "fresh": "the newest inside the declared bounds: what users get today",
    "latest": "the newest upstreams, past the subject's own bounds",
    "lowest": "the declared floors",
    "matrix": "releases of one upstream at a time, on each Python",
    "published": "the subject's release on the index, with today's dependencies",
    "live": "the lock, with the network and the named secrets",
}
