"""The browser explorer. Everything that it shows comes over the public REST API."""
