"""The subscriber's side of the alert topic: choosing alerts, and forwarding them."""
