"""The frozen results that the API returns. Their fields, in camelCase, are the JSON keys."""
