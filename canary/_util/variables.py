"""The environment variables that may reach code which is not ours."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

SYSTEM = (
    *("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "USER", "LOGNAME", "CI"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERNAME", "PROGRAMDATA"),
    *("PROGRAMFILES*", "NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE"),
)
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "*_CA_BUNDLE")
NETWORK = (*CERTIFICATES, "SSL_CLIENT_CERT", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def inherited(patterns: Iterable[str]) -> dict[str, str]:
    """This process's variables whose names match, in any letter case."""
    wanted = tuple(patterns)
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in wanted)
    }
