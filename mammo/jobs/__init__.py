"""The steps of each command, written once and free of Prefect."""
