"""Settles the splits that depend on other images: those of groups, of near-duplicates and of --stratify."""
