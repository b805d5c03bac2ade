from datetime import UTC, datetime

import numpy as np
import pytest

from streamvos import InputError
from streamvos.config.survey import Survey
from streamvos.formats.navigation.log import format_time
from streamvos.formats.navigation.reader import read_log
from streamvos.formats.navigation.survey_logs import SurveyLogs
from streamvos.formats.navigation.utm import to_degrees
from streamvos.pipeline.navigation import check_logs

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
    "time of day, 12 hours": ("time,east,north,depth", "2:00:0{t} PM,{t},0,12.5"),
    "time of day in UTC": ("UTC,east,north,depth", "14:00:0{t}Z,{t},0,12.5"),
    "month by name": ("Date/Time,east,north,depth", "3 Aug 2022 14:00:0{t},{t},0,12.5"),
    "a spreadsheet's date": ("date,time,east,north,depth", "2022-08-03 00:00:00,14:00:0{t},{t},0,12.5"),
    "a spreadsheet's day": ("date,time,east,north,depth", "44776,14:00:0{t},{t},0,12.5"),
    "a row of units": ("time,east,north,depth\nhh:mm:ss,m,m,[ft]", "14:00:0{t},{t},0,41.01"),
    "thousands": ("time;east;north;depth (mm)", "{t};500.00{t},000;4 000 000;12,500"),
    "degrees": ("time,lat,lon,depth", "{t},0.5,{lon},12.5"),
}


def table(tmp_path, heading, row, extra=(), name="nav.csv"):
    rows = [row.format(t=t, lon=3 + t / 111_315, day=44776 + (50400 + t) / 86400) for t in range(10)]
    (tmp_path / name).write_text("\r\n".join([heading, *rows[:5], *extra, *rows[5:]]), "utf-8")
    return tmp_path / name


def read(*paths, filmed=START, **options):
    survey = Survey(nav=paths, **options)
    check_logs(survey, filmed, duration_s=9)
    return SurveyLogs.read(survey, filmed, duration_s=9).navigations(survey.nav_offset_s or 0, (0, 9))[0]


def write(tmp_path, text, name="log.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


def degrees_at(navigation, time_s):
    (position_m,) = navigation.position_m.at(np.array([time_s])) + complex(*navigation.origin)
    return to_degrees(np.array([[position_m.real, position_m.imag]]), navigation.epsg)[0]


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
        ("s,m,m,fathoms", [], "line 2 has 's'"),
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
        read(path, filmed=START.replace(day=5))
    shifted = read(path, filmed=START.replace(hour=16), nav_offset_s=-7200 + 2)
    assert shifted.position_m.at(np.array([0.0])) == 2
    assert read(path, filmed=None).position_m.at(np.array([3.0])) == 3
    with pytest.raises(InputError, match="--nav-offset 60 they do not overlap"):
        read(path, nav_offset_s=60)
    depths = table(tmp_path, "time,depth", "2022-08-03 14:00:0{t},5")
    with pytest.raises(InputError, match="--video-start"):
        check_logs(Survey(nav=[depths]), None, duration_s=60)
    with pytest.raises(InputError, match="time zone would make it -7200"):
        read(depths, filmed=START.replace(hour=16))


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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_that_windows_saves(tmp_path, encoding):
    (tmp_path / "log.txt").write_text("time\tlat (°)\tlon (°)\r\n0\t-16.5\t145.7\r\n1\t-16.6\t145.7\r\n", encoding)
    assert list(read_log(tmp_path / "log.txt").quantities["degrees"].values) == [145.7 - 16.5j, 145.7 - 16.6j]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("lat,NS,lon,EW", "16.50,S,151.70,W"),
        ("E/W,N/S,lat,lon", "w,s,16.5,151.7"),
        ("lat,,lon,hemisphere", "16.5,South,151.7,West"),
        ("lat,NS,lon,EW", "-16.5,S,-151.7,W"),
        ("lat,lat_dir,lon,lon_dir", "1630.000,S,15142.000,W"),
        ("Latitude (°S),Longitude (deg W)", "16.5,151.7"),
        ("lat,lon", "16.5 S,W151.7"),
        ("lat,lon", "16°30.0'S,151° 42' 00\N{DOUBLE PRIME} W"),
        ("lat,lon", "-165000000,-1517000000"),
    ],
)
def test_south_and_west_however_they_are_written(tmp_path, heading, cells):
    log = read_log(write(tmp_path, f"time,{heading}\n0,{cells}\n1,{cells}\n"))
    assert log.quantities["degrees"].values == pytest.approx([-151.7 - 16.5j] * 2)


@pytest.mark.parametrize(("cells", "named"), [("145.7,-16.5", "swapped"), ("16.5-,145.7", "line 2 has '16.5-'")])
def test_what_are_no_degrees_is_named(tmp_path, cells, named):
    with pytest.raises(InputError, match=named):
        read_log(write(tmp_path, f"time,lat,lon\n0,{cells}\n1,{cells}\n"))


@pytest.mark.parametrize(
    ("times", "filmed"),
    [
        (("2:03:20 PM", "2:03:22 PM"), "2022-08-03 14:03:19"),
        (("12:00:01 AM", "12:00:03 AM"), "2022-08-03 00:00:00"),
        (("23:59:59", "00:00:01"), "2022-08-03 23:59:58"),
        (("00:20:00", "00:20:02"), "2022-08-03 00:19:59"),
        (("01/02/2022 9:00:01", "01/02/2022 9:00:03"), "2022-02-01 09:00:00"),
        (("01/02/2022 9:00:01", "01/02/2022 9:00:03"), "2022-01-02 09:00:00"),
    ],
)
def test_a_day_that_is_left_open_is_the_videos(tmp_path, times, filmed):
    path = write(tmp_path, "time,east,north\n{},0,0\n{},1,0\n".format(*times))
    assert list(read(path, filmed=datetime.fromisoformat(filmed)).position_m.time_s) == [1, 3]


def test_with_an_undated_video_it_is_another_logs_day(tmp_path):
    ping = table(tmp_path, "time,distance [mm],confidence", "03/08/2022 14:00:0{t},850,100", name="ping.csv")
    assert len(read(ping, table(tmp_path, *TABLES["iso"]), filmed=None).altitude_m.values) == 10


@pytest.mark.parametrize(
    ("heading", "is_above_seabed"),
    [
        ("latitude,longitude,speed,altitude", False),
        ("easting,northing,speed,alt", False),
        ("lat,lon,hdop,altitude", False),
        ("lat,lon,depth,altitude", True),
        ("lat,lon,speed,altimeter", True),
    ],
)
def test_a_gps_height_is_no_height_above_the_seabed(tmp_path, heading, is_above_seabed):
    log = read_log(table(tmp_path, f"time,{heading}", "{t},-16.5,{lon},1,4.2"))
    assert ("altitude" in log.quantities) == is_above_seabed
    assert any("GPS" in note for note in log.notes) != is_above_seabed


def test_a_track_across_the_date_line(tmp_path):
    rows = (f"{t},-16.8,{(179.999955 + t * 1e-5 + 180) % 360 - 180:.7f}" for t in range(10))
    navigation = read(write(tmp_path, "\n".join(["time,lat,lon", *rows])))
    assert abs(np.diff(navigation.position_m.values)) == pytest.approx(1.066, abs=0.005)


@pytest.fixture
def acoustic(tmp_path):
    """Water Linked's log of a vehicle that is 50 m to port of the boat, and moves ahead."""
    heading = "timestamp,position_valid,x,y,z,std"
    return table(tmp_path, heading, "{t},True,{t},-50,16.5,1.2", ["4.5,False,90,90,16.5,9"], "acoustic.csv")


def test_an_acoustic_track_is_added_to_the_boats_along_its_heading(tmp_path, acoustic):
    boat = table(tmp_path, "timestamp,lat,lon,orientation,fix_quality", "{t},0.5,3,90,2", name="position.csv")
    for paths in ((acoustic, boat), (boat, acoustic)):
        navigation = read(*paths)
        assert degrees_at(navigation, 4.5) == pytest.approx([3 + 4.5 / 111_315, 0.5 + 50 / 110_575], abs=1e-7)
        assert set(navigation.depth_m.values) == {16.5}


def test_a_position_that_already_includes_the_acoustic_one_is_not_moved_again(tmp_path, acoustic):
    vehicle = table(tmp_path, "timestamp,lat,lon,orientation", "{t},0.5,{lon},90", name="global.csv")
    assert degrees_at(read(acoustic, vehicle), 9) == pytest.approx([3 + 9 / 111_315, 0.5], abs=1e-7)


def test_an_acoustic_track_without_the_boats_heading_says_so(tmp_path, acoustic):
    for paths in ([acoustic], [acoustic, table(tmp_path, "time,lat,lon", "{t},0.5,{lon}")]):
        navigation = read(*paths)
        assert (len(navigation.position_m.values), len(navigation.depth_m.values)) == (0, 11)
        assert "heading" in navigation.warnings[0]


def test_a_frozen_fix_gives_way_to_a_position_that_moves(tmp_path):
    navigation = read(table(tmp_path, "time,lat,lon,dvl_x,dvl_y", "{t},0.5,3,{t},0"))
    assert (navigation.position_m.values[-1], navigation.epsg) == (9j, None)


def test_files_are_joined_if_they_follow_one_another_and_never_interleaved(tmp_path):
    first = write(tmp_path, "time,east,north\n0,0,0\n4,4,0\n", "a.csv")
    second = write(tmp_path, "time,east,north\n5,5,0\n9,9,0\n", "b.csv")
    other = write(tmp_path, "time,east,north\n1,500,0\n8,510,0\n", "c.csv")
    assert list(read(second, other, first).position_m.values) == [0, 4, 5, 9]


def test_a_file_that_misses_the_video_is_named(tmp_path):
    late = write(tmp_path, "time,depth\n500,3\n600,3\n", "late.csv")
    (warning,) = read(table(tmp_path, *TABLES["plain"]), late).warnings
    assert "late.csv" in warning


def test_what_was_read_is_recorded(tmp_path):
    path = table(tmp_path, "Date,Time,East,North,Depth (ft),Temp", "03/08/2022,14:00:0{t},{t},0,41,28")
    (record,) = SurveyLogs.read(Survey(nav=[path]), START, duration_s=5).describe(2, (0, 5))
    assert record.read == {
        "time": "Date, Time, as dates, day first",
        "local position": "North, East, in m",
        "depth": "Depth (ft), in ft",
    }
    assert (record.not_read, record.matched) == (["Temp"], ("2022-08-03 14:00:02", "2022-08-03 14:00:07"))


def test_times_of_day_are_given_no_date_that_nothing_states(tmp_path):
    (tmp_path / "log.csv").write_text("time,depth\n14:03:20,5\n14:03:21,5\n")
    log = read_log(tmp_path / "log.csv")
    assert format_time(log.first_s) == "14:03:20"
