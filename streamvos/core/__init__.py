"""What every package needs: errors, limits, classes, images, optical flow, atomic files, threads and devices."""
