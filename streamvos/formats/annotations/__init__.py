"""Outlines, boxes and points: LabelMe, COCO, ImageCLEF, CoralNet and CPCe."""
