"""What each cluster runner needs in order to run our pipelines well."""
