"""Shows a finished dataset, from its records alone: `inspect`, `preview`, `report` and `dataframes`."""
