"""BirdCLEF and COUGHVID folders in their published layouts."""

import gzip
import shutil
from pathlib import Path

from assets_tests.support.files import read_csv, write, write_csv
from assets_tests.support.sounds import level

TAXONOMY = "eBird_Taxonomy_v2021.csv"
BIRDS = [
    ("houspa", "House Sparrow", "Passer domesticus", "Passeridae (Old World Sparrows)"),
    ("eutspa", "Eurasian Tree Sparrow", "Passer montanus", "Passeridae (Old World Sparrows)"),
    ("rocpet1", "Rock Sparrow", "Petronia petronia", "Passeridae (Old World Sparrows)"),
    ("graher1", "Gray Heron", "Ardea cinerea", "Ardeidae (Herons, Egrets, and Bitterns)"),
    ("bcnher", "Black-crowned Night-Heron", "Nycticorax nycticorax", "Ardeidae (Herons, Egrets, and Bitterns)"),
    ("comkin1", "Common Kingfisher", "Alcedo atthis", "Alcedinidae (Kingfishers)"),
]


def birdclef(species=6, each=4, secondary="[]"):
    columns = ("CATEGORY", "SPECIES_CODE", "PRIMARY_COM_NAME", "SCI_NAME", "FAMILY", "REPORT_AS")
    write_csv(f"clef/{TAXONOMY}", [dict(zip(columns, ("species", *bird, ""))) for bird in BIRDS])
    rows = []
    for code, *_ in BIRDS[:species]:
        for _ in range(each):
            name = f"{code}/XC{len(rows)}.ogg"
            write(f"clef/train_audio/{name}", level(len(rows)))
            rows.append({"primary_label": code, "secondary_labels": secondary, "filename": name})
    write_csv("clef/train_metadata.csv", rows)
    return {"kind": "birdclef", "path": "clef"}


def unpack(source, target):
    return write(target, gzip.decompress(source.read_bytes()))


def birdclef_labels(real_data):
    """The real labels and taxonomy, without audio."""
    unpack(real_data / f"birdclef-2024/{TAXONOMY}.gz", f"clef/{TAXONOMY}")
    unpack(real_data / "birdclef-2024/train_labels.csv.gz", "clef/train_metadata.csv")
    return {"kind": "birdclef", "path": "clef"}


def birdclef_of_real_birds(real_data):
    unpack(real_data / f"birdclef-2024/{TAXONOMY}.gz", f"clef/{TAXONOMY}")
    rows = []
    for row in read_csv(real_data / "birds/manifest.csv"):
        name = f"{row['species_code']}/{Path(row['path']).name}"
        shutil.copyfile(real_data / "birds" / row["path"], write(f"clef/train_audio/{name}", ""))
        rows.append({"primary_label": row["species_code"], "secondary_labels": "[]", "filename": name})
    write_csv("clef/train_metadata.csv", rows)
    return {"kind": "birdclef", "path": "clef"}


def coughvid(ratings):
    """`ratings` has, for each recording, each expert's (quality, cough type, diagnosis, severity)."""
    rows = []
    for number, experts in enumerate(ratings):
        write(f"coughvid/u{number}.webm", level(number))
        rows.append({"uuid": f"u{number}", "status": "", "latitude": "", "longitude": "", "age": "", "gender": ""})
        for expert, rating in enumerate([*experts, *[("",) * 4] * (3 - len(experts))], start=1):
            rows[-1].update(
                zip((f"{name}_{expert}" for name in ("quality", "cough_type", "diagnosis", "severity")), rating)
            )
    write_csv("coughvid/metadata_compiled.csv", rows)
    return {"kind": "coughvid", "path": "coughvid"}


WELL = ("good", "dry", "healthy_cough", "pseudocough")
ILL = ("ok", "wet", "lower_infection", "mild")
