"""The `ttcpu` command."""
