"""Which transects a manifest or a folder names. No video is decoded."""

import logging
import unicodedata

import pytest
from helpers import write_file
from PIL import ExifTags, Image

import streamvos
from streamvos.workflows.batch.expedition import read_transects


@pytest.fixture
def read(tmp_path):
    def transects(*lines, files=(), encoding="utf-8"):
        for name in files:
            write_file(tmp_path / name)
        (tmp_path / "trip.csv").write_text("\r\n".join(lines), encoding)
        return read_transects(tmp_path / "trip.csv", tmp_path / "out")

    return transects


def given(transect):
    return {name: value for name, value in transect.options.items() if value}


@pytest.mark.parametrize(
    "headings",
    [
        "Site name,Transect ID,Survey date,Video,Start time,End time,Transect length (m)",
        "STATION,Transect no.,Date of survey,File name,Start (s),Stop,Length [m]",
        "site_id,transect_number,sample_date,video_file,start_s,end_s,length_m",
    ],
)
def test_ordinary_headings_are_read(read, headings, caplog):
    (transect,) = read(headings, "North,T1,2024-03-05,a.mp4,0.5,2,25")
    assert (transect.site, transect.name, transect.date, transect.videos[0].name) == (
        "North",
        "T1",
        "2024-03-05",
        "a.mp4",
    )
    assert given(transect) == {"start": "0.5", "end": "2", "length_m": "25"}
    assert not caplog.records


def test_a_column_that_is_not_read_is_named(read, caplog):
    with caplog.at_level(logging.WARNING):
        (transect,) = read("Site ID,Site,Video,Length (ft),Diver,", "7,North,a.mp4,80,me,")
    assert (transect.site, given(transect)) == ("North", {})
    assert 'not read: "Site ID", "Length (ft)", "Diver".' in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_manifest_as_excel_saves_it(read, encoding):
    cells = ["05-Mar-24", "2024/3/5", "15/03/2024 00:00", "15/03/98"]
    rows = [f"Baía,{cell},{number}.mp4" for number, cell in enumerate(cells)]
    transects = read("site,date,video", *rows, encoding=encoding)
    assert {transect.site for transect in transects} == {"Baía"}
    assert [transect.date for transect in transects] == ["2024-03-05", "2024-03-05", "2024-03-15", "1998-03-15"]


def test_cells_may_carry_their_unit_or_say_that_they_have_no_value(read):
    (transect,) = read("site;video;mask;start;end;length", "NA;a.mp4;NA;n/a;90 s;2,5 m")
    assert (transect.site, given(transect)) == ("NA", {"end": "90", "length_m": "2.5"})


def test_a_date_may_be_in_three_columns_or_only_a_year(read):
    transects = read("Year,Month,Day,Video", "2024,3,5,a.mp4", "2025,,,b.mp4", "2026,Mar,5,c.mp4")
    assert [transect.date for transect in transects] == ["2024-03-05", "2025", "2026-03-05"]


def test_spellings_of_one_name_are_one_site_and_one_transect(read):
    decomposed = unicodedata.normalize("NFD", "île  nord")
    transects = read("site,transect,date,video", "Île Nord,T1,2024,a.mp4", f"{decomposed},t1,2025,b.mp4")
    assert {(transect.site, transect.name) for transect in transects} == {("Île Nord", "T1")}
    with pytest.raises(streamvos.InputError, match="line 3 has the same site, transect and date"):
        read("site,transect,video", "North,T1,a.mp4", "north,t1,b.mp4")


@pytest.mark.parametrize(
    ("rows", "chapters"),
    [
        (["T1,GX020007.MP4,"], [[1, 2, 3]]),
        (["T1,GX010007.MP4,", "T2,GX020007.MP4,"], [[1], [2]]),
        (["T1,GX010007.MP4,", "T2,GX020007.MP4;GX030007.MP4,"], [[1], [2, 3]]),
        (["T1,GX020007.MP4,", "T1,GX010007.MP4,", "T1,GX030007.MP4,"], [[1, 2, 3]]),
        (["T1,GX010007.MP4,10", "T2,GX010007.MP4,900"], [[1, 2, 3], [1, 2, 3]]),
    ],
)
def test_a_chapter_stands_for_its_recording_unless_another_row_names_another(read, rows, chapters):
    transects = read("transect,video,start", *rows, files=[f"GX0{chapter}0007.MP4" for chapter in (1, 2, 3)])
    assert [sorted(int(video.name[2:4]) for video in transect.videos) for transect in transects] == chapters


def test_field_notes_are_kept_and_a_bad_one_stops_nothing(read, caplog):
    good, bad = read("video;Management;Depth (m);Quadrat size", "a.mp4;Reserve;7,5;0,25", "b.mp4;;5-7;1")
    assert (good.notes.management, good.notes.depth_m, good.notes.quadrat_m2) == ("Reserve", 7.5, 0.25)
    assert (bad.notes.depth_m, bad.notes.quadrat_m2) == (None, 1)
    assert "line 3: '5-7' is not read" in caplog.text


def test_each_folder_of_photos_is_a_survey_unless_there_are_videos(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2023:07:09 10:11:12"
    folders = ("2024/North/T1", "2024/North/T1.masks", "2025/north/t1", "South/2024", "West/T 1.5", "West/labels")
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / folder / "a.jpg", exif=exif)
    points = write_file(tmp_path / "West" / "T 1.5.points.csv")
    found = read_transects(tmp_path, tmp_path / "out")
    assert sorted((transect.site, transect.name, transect.date) for transect in found) == [
        ("North", "T1", "2024"),
        ("North", "T1", "2025"),
        ("South", "photos", "2024"),
        ("West", "T 1.5", "2023-07-09"),
    ]
    assert given(found[-1]) == {"points": points}
    write_file(tmp_path / "North" / "a.mp4")
    assert [transect.name for transect in read_transects(tmp_path, tmp_path / "out")] == ["a"]
