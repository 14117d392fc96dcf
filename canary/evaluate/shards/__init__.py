"""A run beyond one machine: plan once, run each shard anywhere, merge the reports."""
