import gzip
import struct

import numpy as np
import pytest
from PIL import Image

from tvmops import dataset as ds
from tvmops.dataset import vision

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
random = np.random.default_rng(0)


def rows(dataset):
    return list(dataset.create_tuple_iterator(num_epochs=1, output_numpy=True))


@pytest.fixture
def folder(tmp_path):
    """Every image is 6 by 4 pixels of one grey, as cameras, editors and archivers leave them."""
    grey, turned = Image.new("RGB", (6, 4), (120, 120, 120)), Image.Exif()
    turned[0x0112] = 6
    for name in ("cats/more", "dogs", ".ipynb_checkpoints", "__MACOSX/cats"):
        (tmp_path / name).mkdir(parents=True)
    for name, mode in {"a.JPG": "RGB", "b.jpeg": "CMYK", "c.jpg": "L", "more/d.PNG": "RGBA", "é e.bmp": "RGB"}.items():
        grey.convert(mode).save(tmp_path / "cats" / name)
    grey.quantize().save(tmp_path / "dogs/a.png")
    Image.fromarray(np.full((4, 6), 120 * 257, "uint16")).save(tmp_path / "dogs/b.png")
    grey.resize((4, 6)).save(tmp_path / "dogs/c.jpg", exif=turned)
    for name in ("cats/.DS_Store", "cats/._a.JPG", "dogs/Thumbs.db", "dogs/notes.txt", "README.md"):
        (tmp_path / name).write_bytes(b"no image")
    return tmp_path


def test_a_real_folder(folder):
    dataset = ds.ImageFolderDataset(folder, shuffle=False, decode=True)
    images, labels = map(np.array, zip(*rows(dataset)))
    assert dataset.get_class_indexing() == {"cats": 0, "dogs": 1} and labels.tolist() == [0] * 5 + [1] * 3
    assert images.shape == (8, 4, 6, 3) and abs(images - 120.0).max() <= 2


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("kept", [0, 300, -4])
def test_a_damaged_image_is_named(folder, workers, kept):
    Image.fromarray(random.integers(0, 256, (64, 64, 3), "uint8")).save(path := folder / "dogs/z.jpg")
    path.write_bytes(path.read_bytes()[: kept if kept >= 0 else 1500])
    with pytest.raises(RuntimeError, match=r"z\.jpg: .*not a whole image"):
        rows(ds.ImageFolderDataset(folder).map(vision.Decode(), "image", num_parallel_workers=workers))


def test_a_folder_without_classes(folder):
    with pytest.raises(ValueError, match="Put those of each class into a folder"):
        ds.ImageFolderDataset(folder / "dogs")


@pytest.mark.parametrize("form", ["{}-idx{}-ubyte", "{}-idx{}-ubyte.gz", "raw/{}.idx{}-ubyte"])
def test_mnist(tmp_path, form):
    images, labels = random.integers(0, 256, (3, 28, 28), "uint8"), np.uint8([7, 0, 9])
    (tmp_path / "raw").mkdir()
    for kind, array in ("train-images", images), ("train-labels", labels):
        data = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()
        (path := tmp_path / form.format(kind, array.ndim)).write_bytes(gzip.compress(data) if "gz" in form else data)
    found = rows(ds.MnistDataset(tmp_path, "train", shuffle=False).batch(3))[0]
    assert (found[0][..., 0] == images).all() and found[1].tolist() == [7, 0, 9]
    with pytest.raises(ValueError, match="lacks t10k-images"):
        ds.FashionMnistDataset(tmp_path, "test")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=f"{path.name}.*Fetch it again"):
        ds.MnistDataset(tmp_path)


@pytest.mark.parametrize(("kind", "name"), [(ds.Cifar10Dataset, "data_batch_1.bin"), (ds.Cifar100Dataset, "train.bin")])
def test_cifar(tmp_path, kind, name):
    count = 1 + (kind is ds.Cifar100Dataset)
    (table := random.integers(0, 10, (2, count + 3072), "uint8")).tofile(tmp_path / name)
    image, *labels = rows(kind(tmp_path, "train", shuffle=False))[1]
    assert (image.transpose(2, 0, 1).ravel() == table[1, count:]).all() and labels == table[1, :count].tolist()
