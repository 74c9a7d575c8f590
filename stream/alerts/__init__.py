"""The alert message, its wording, and the incidents and storms that it tells of."""
