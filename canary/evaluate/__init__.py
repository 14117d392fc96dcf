"""Running lanes: each cell with its control, its retries and its findings."""
