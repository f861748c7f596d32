"""The GitHub Action: measuring and reporting from inside a workflow, with the job's token and no server."""
