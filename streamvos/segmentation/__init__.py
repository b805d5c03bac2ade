"""From frames to masks. Start at `propagator` for video, and at `photos` for stills.

Each frame is shrunk to the motion grid and followed by optical flow (`flow_tracker`). When `keyframe_policy` says so,
the `recogniser` scores it, adapted to the user's masks (`few_shot`), and `temporal_fusion` combines that with earlier
evidence. The frames between two keyframes get their masks by `interpolation`; until then they have `provisional` ones.
"""
