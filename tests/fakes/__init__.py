"""Stand-ins for GitHub and Jenkins that speak real HTTP on loopback."""
