"""`canary init`: what a project needs in order to run the canary and the release gate."""
