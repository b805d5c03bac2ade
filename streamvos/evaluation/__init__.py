"""Scores against true masks: J and F, IoU and mAP."""
