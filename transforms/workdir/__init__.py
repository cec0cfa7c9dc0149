"""The work folder, through which the launcher and the workers of a run exchange files."""
