"""How well a replay did: against labels if there are any, and by its highest scores."""
