"""Questions about what was recorded: lists, single records, the timeline, `why` and the status."""
