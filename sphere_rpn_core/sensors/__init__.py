"""From a sensor's messages to posed frames: transforms, waiting for them, and accumulation."""
