"""What records say: a row for each Run, statistics, kinds of edit, and what may be published."""
