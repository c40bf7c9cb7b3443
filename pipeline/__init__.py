"""The command, study files, planning, executors and the store."""
