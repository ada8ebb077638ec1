"""The gate on a field set, where a person's answers on a few detections stand in for labels."""
