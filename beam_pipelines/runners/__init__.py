"""Where a pipeline runs: `local`, or one of the clusters in the table of `cluster`, each set up by a module here."""
