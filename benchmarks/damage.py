"""Cover from the transects as MPEG-TS over a link that loses datagrams, beside that from the whole stream."""

import av
import numpy as np
from clips import as_a_camera_sends
from common import CLIPS, WORK, show

import streamvos

DATAGRAM_BYTES = 7 * 188
LOSSES_PCT = (0.1, 0.5, 2)
SPARED = 200
"""Datagrams at the start, since nothing is recorded before a first keyframe."""


def transport_stream(clip):
    with av.open(str(as_a_camera_sends(clip))) as source, av.open(str(WORK / "whole.ts"), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            packet.stream = stream
            output.mux(packet)
    return (WORK / "whole.ts").read_bytes()


def summary_with(content, loss_pct, rng):
    starts = range(0, len(content), DATAGRAM_BYTES)
    kept = (at for count, at in enumerate(starts) if count < SPARED or 100 * rng.random() >= loss_pct)
    (video := WORK / "lossy.ts").write_bytes(b"".join(content[at : at + DATAGRAM_BYTES] for at in kept))
    return streamvos.run(video, out=WORK / "lossy", no_3d=True, overwrite=True).summary


def main():
    rng, rows = np.random.default_rng(0), {loss_pct: [] for loss_pct in LOSSES_PCT}
    for content in map(transport_stream, CLIPS):
        whole_pct = summary_with(content, 0, rng)["cover_pct"]
        for loss_pct in LOSSES_PCT * 2:
            summary = summary_with(content, loss_pct, rng)
            damage = summary["damage"] or {"left_out_pct": 0, "cover_of_all_pct": summary["cover_pct"]}
            covers = np.array([summary["cover_pct"], damage["cover_of_all_pct"]], float)
            rows[loss_pct].append([damage["left_out_pct"], *covers - whole_pct])
    for loss_pct, runs in rows.items():
        left_out, change, change_of_all = np.transpose(runs)
        given = change[np.isfinite(change)]
        show(f"{loss_pct}% lost: seabed left out, %", left_out.mean())
        show(f"{loss_pct}% lost: runs with a cover, of {len(runs)}", len(given))
        if len(given):
            show(f"{loss_pct}% lost: mean change in it, points", given.mean())
            show(f"{loss_pct}% lost: largest change in it, points", abs(given).max())
        show(f"{loss_pct}% lost: mean change in cover_of_all_pct, points", change_of_all.mean())
        show(f"{loss_pct}% lost: largest change in cover_of_all_pct, points", abs(change_of_all).max())


if __name__ == "__main__":
    main()
