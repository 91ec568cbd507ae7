"""What every part builds on: checked fields, files, text, digests, encodings, snapshots, child processes."""
