"""Questions that span the store: list, show, diff, why, status and fsck."""
