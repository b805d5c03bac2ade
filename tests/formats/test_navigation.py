from datetime import UTC, datetime

import numpy as np
import pytest

from streamvos import InputError
from streamvos.config.survey import Survey
from streamvos.formats.navigation.reader import read_log, read_navigation

START = datetime(2022, 8, 3, 14, 0, 0, tzinfo=UTC)
# Each holds a vehicle that goes 1 m east a second, at 12.5 m depth.
TABLES = {
    "plain": ("time_s,east_m,north_m,depth_m", "{t},{t},0,12.5"),
    "ned": ("t,x,y,depth", "{t},0,{t},-12.5"),
    "index column": (",Time,Easting,Northing,Depth", "{t},{t},50000{t},4000000,12.5"),
    "decimal commas": ("\ufeffTime;East;North;Depth", "{t},0;{t},0;0,0;12,5"),
    "title": ("Dive 7\n\ntime,east,north,depth (ft)", "{t},{t},0,41.01"),
    "unix": ("timestamp,east,north,depth", "165953520{t},{t},0,12.5"),
    "unix ms": ("timestamp,east,north,depth", "165953520{t}000,{t},0,12.5"),
    "iso": ("time,east,north,depth", "2022-08-03T16:00:0{t}+02:00,{t},0,12.5"),
    "month first": ("Date,Time,east,north,depth", "8/3/2022,14:00:0{t},{t},0,12.5"),
    "day first": ("Date,Time,east,north,depth", "03/08/2022,2:00:0{t} PM,{t},0,12.5"),
    "spreadsheet days": ("time,east,north,depth", "{day:.10f},{t},0,12.5"),
    "time of day": ("time\teast\tnorth\tdepth", "14:00:0{t}\t{t}\t0\t12.5"),
    "degrees": ("time,lat,lon,depth", "{t},0.5,{lon},12.5"),
}


def table(tmp_path, heading, row, extra=(), name="nav.csv"):
    rows = [row.format(t=t, lon=3 + t / 111_315, day=44776 + (50400 + t) / 86400) for t in range(10)]
    (tmp_path / name).write_text("\r\n".join([heading, *rows[:5], *extra, *rows[5:]]), "utf-8")
    return tmp_path / name


def read(*paths, filmed=START, **options):
    return read_navigation(Survey(nav=paths, **options), filmed, duration_s=9)


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_people_save_them(tmp_path, kind):
    navigation = read(table(tmp_path, *TABLES[kind]))
    first, last = navigation.position_m.at(np.array([1.5, 7.5]))
    assert last - first == pytest.approx(6, abs=0.01)
    assert navigation.depth_m.at(np.array([4.0])) == pytest.approx(12.5, abs=0.01)
    assert navigation.epsg == (32631 if kind == "degrees" else None)


@pytest.mark.parametrize("no_fix", ["4.5,0,0,12.5", "4.5,--.--,--.--,N/A", "4.5,,,", ""])
def test_rows_without_a_fix_are_dropped(tmp_path, no_fix):
    assert len(read(table(tmp_path, *TABLES["degrees"], [no_fix])).position_m.time_s) == 10


@pytest.mark.parametrize(
    ("row", "extra", "named"),
    [
        ("{t},{t},0,12.5", ["4.5,4 m,0,12.5"], "line 7 has '4 m'"),
        ("{t} s,{t},0,12.5", [], "line 2 has '0 s'"),
        ("{t},0,{t},0,0,12,5", [], "more cells than the heading"),
        ("", [], "no rows"),
        (",{t},0,12.5", [], "no rows"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, row, extra, named):
    with pytest.raises(InputError, match=named):
        read(table(tmp_path, TABLES["plain"][0], row, extra))


def test_the_log_is_put_on_the_videos_clock_or_refused(tmp_path):
    path = table(tmp_path, *TABLES["iso"])
    with pytest.raises(InputError, match="do not overlap"):
        read(path, filmed=START.replace(hour=16))
    shifted = read(path, filmed=START.replace(hour=16), nav_offset_s=-7200 + 2)
    assert shifted.position_m.at(np.array([0.0])) == 2
    assert read(path, filmed=None).position_m.at(np.array([3.0])) == 3
    with pytest.raises(InputError, match="--video-start"):
        read_navigation(Survey(nav=[path]), None, duration_s=60)


def test_qgroundcontrol_units_are_checked_or_asked_for(tmp_path):
    path = table(tmp_path, "Timestamp,gps.lat,gps.lon,altitudeRelative", "2022-08-03 14:00:0{t}.000,0.5,{lon},-41.01")
    with pytest.raises(InputError, match="--nav-units"):
        read(path)
    assert read(path, nav_units="ft").depth_m.values[0] == pytest.approx(12.5, abs=0.01)
    rows = [f"{t},0.5,{3 + t / 111_315},-41.01,0,{t / 0.3048}" for t in range(20)]
    path.write_text("\n".join(["Timestamp,gps.lat,gps.lon,altitudeRelative,localPosition.x,localPosition.y", *rows]))
    assert read(path).depth_m.values[0] == pytest.approx(12.5, abs=0.01)


def test_an_echo_sounder_in_a_second_file(tmp_path):
    ping = table(tmp_path, "time,distance [mm],confidence [%]", "{t},850,100", ["4.5,30000,10"], "ping.csv")
    assert set(read(table(tmp_path, *TABLES["plain"]), ping).altitude_m.values) == {0.85}


@pytest.mark.parametrize(("name", "quantities"), [("ardusub.tlog", {"depth"}), ("track.gpx", {"degrees"})])
def test_real_logs(shared, name, quantities):
    log = read_log(shared / "nav" / name)
    assert quantities <= set(log.quantities)
    assert all(len(s.time_s) > 50 and 1.2e9 < s.time_s[0] < 1.8e9 for s in log.quantities.values())
