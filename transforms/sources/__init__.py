"""From the paths that a user names to a frozen description of what lies there."""
