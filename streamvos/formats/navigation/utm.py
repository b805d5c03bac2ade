"""Between longitude and latitude and UTM map coordinates."""

import numpy as np
from pyproj import Transformer

from streamvos.core.types import Array

_EPSG_WGS84 = 4326
_EPSG_UTM_1_NORTH = 32601
_EPSG_UTM_1_SOUTH = 32701


def to_degrees(map_xy: Array, epsg: int) -> Array:
    """Converts (n, 2) map coordinates to (n, 2) longitude and latitude."""
    transformer = Transformer.from_crs(epsg, _EPSG_WGS84, always_xy=True)
    return np.stack(transformer.transform(map_xy[:, 0], map_xy[:, 1]), 1)


def utm_epsg(lon_lat: Array) -> int:
    """Chooses the UTM zone of the median fix. pyproj's lookup has none for longitudes over 180 or near the poles."""
    zone_1 = _EPSG_UTM_1_NORTH if np.median(lon_lat.imag) >= 0 else _EPSG_UTM_1_SOUTH
    # The median of the directions, since that of the numbers is 0 across the date line.
    longitude_rad = np.radians(lon_lat.real)
    longitude = np.degrees(np.arctan2(np.median(np.sin(longitude_rad)), np.median(np.cos(longitude_rad))))
    return zone_1 + int((round(longitude, 9) + 180) % 360 // 6)


def from_degrees(lon_lat: Array, epsg: int) -> Array:
    """Converts complex longitude + i latitude to complex easting + i northing."""
    east, north = Transformer.from_crs(_EPSG_WGS84, epsg, always_xy=True).transform(lon_lat.real, lon_lat.imag)
    return east + 1j * north


def in_own_zone(lon_lat: Array) -> Array:
    """Converts complex longitude + i latitude to easting + i northing in their own UTM zone."""
    return from_degrees(lon_lat, utm_epsg(lon_lat))
