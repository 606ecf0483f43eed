"""What data sets call things. A new layout is usually one more name here.

Names are compared in lower case and without punctuation. An earlier name wins over a later one.
"""

import re

# Kaggle, Roboflow, Hugging Face, Label Studio, ESC-50 and UrbanSound8K use these.
COLUMNS = {
    "path": "path filepath file filename fname slicefilename imagepath audiopath imagename "
    "imagefile image audio img imageid idcode id",
    "label": "label class category labels classname choice species breed diagnosis dx target "
    "classid",
    "group": "group groupid patientid patient subjectid subject speakerid speaker clientid "
    "participantid participant personid lesionid studyid caseid recordingid videoid srcfile fsid",
    "split": "split subset set partition usage datasplit",
    "fold": "fold kfold foldid cvfold",
    "start": "start starttime starttimes startseconds starts begin begintime begintimes onset",
    "end": "end endtime endtimes endseconds ends stop stoptime offset",
}

ALREADY_CUT = {"slicefilename"}
"""Path columns whose tables give times in the recordings that their files were cut from."""
# Raven's and BirdNET's selection tables.
SELECTION_LABELS = "annotation label class species commonname speciescode calltype sound type"

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")
NOT_LABELS = re.compile(r"submission|predictions|suspects|corrections|to_label", re.IGNORECASE)
"""Tables that have the right columns, and are not the data's labels."""
TABLE_FOLDERS = {"meta", "metadata", "annotations", "labels", "lists", "csv"}
"""Folders that hold a table while the files lie beside them."""
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
"""What Label Studio puts before the name of an uploaded file."""

FILLER_WORDS = {"", "images", "image", "imgs", "img", "audio", "wav", "wavs", "clips", "files"}
FILLER_WORDS |= {"data", "set", "seg"}
"""Words in a folder's name that say nothing of its class."""
UNLABELED_WORDS = {"pred", "predict", "prediction", "unlabeled", "unlabelled"}
FOLD_FOLDER = re.compile(r"fold[ _-]?(\d+)", re.IGNORECASE)

MASK_NAME = re.compile(r"(.+?)[ _-](?:mask|seg|segmentation|gt)(?:[ _-]\d+)?", re.IGNORECASE)
MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".gif", ".jpg", ".jpeg")
MASK_FOLDERS = {"mask", "masks", "segmentations"}


def plain(title: str) -> str:
    return "".join(filter(str.isalnum, title.lower()))


def words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower()))
