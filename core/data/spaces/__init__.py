"""Where features lie, and the atlases and masks that divide and limit them."""
