"""Class folders, lists and tables, laid out as well-known datasets are."""

import pytest

from tests.support.annotations import (
    build_tiny_folders,
    classes_and_splits,
    left_out,
    tree,
)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        pytest.param(
            {"images/pie/1.jpg": "train pie", "images/soup/1.jpg": "train soup"}
            | {"images/pie/2.jpg": "test pie", "images/pie/3.jpg": None},
            {"meta/train.txt": "pie/1\nsoup/1", "meta/test.txt": "pie/2", "meta/labels.txt": "Pie"}
            | {"meta/test.json": {"pie": ["pie/2"]}},
            id="Food-101",
        ),
        pytest.param(
            {"Images/bar/a.jpg": "train bar", "Images/gym/b.jpg": "test gym"},
            {"TrainImages.txt": "bar/a.jpg", "TestImages.txt": "gym/b.jpg"},
            id="Indoor scenes",
        ),
        pytest.param(
            {"photo/1.jpg": "train photo", "frame/1.jpg": "validation frame"},
            {"lists/pacs_train.txt": "pacs/photo/1.jpg 0", "lists/pacs_val.txt": "frame/1.jpg 1"},
            id="lists with numbers",
        ),
        pytest.param(
            {"Train/0/a.png": "train 0", "Train/1/b.png": "train 1", "Test/c.png": "test 1"},
            {"Train.csv": "Width,ClassId,Path\n9,0,Train/0/a.png\n9,1,Train/1/b.png"}
            | {"Test.csv": "Width,ClassId,Path\n9,1,Test/c.png"},
            id="GTSRB",
        ),
        pytest.param(
            {"Sea/a.jpg": "train Sea", "Wood/b.jpg": "test Wood"},
            {"train.csv": ",Filename,Label,ClassName\n7,Sea/a.jpg,1,Sea"}
            | {"test.csv": ",Filename,Label,ClassName\n8,Wood/b.jpg,0,Wood"},
            id="EuroSAT",
        ),
        pytest.param(
            {"train_images/a.png": "train 2", "test_images/b.png": None},
            {"train.csv": "id_code,diagnosis\na,2", "test.csv": "id_code,width\nb,640"}
            | {"sample_submission.csv": "id_code,diagnosis\nb,0"},
            id="a competition",
        ),
        pytest.param(
            {"asl_train/asl_train/A/1.jpg": "train A", "asl_test/asl_test/A_test.jpg": None},
            {},
            id="ASL alphabet",
        ),
        (
            {"all/a.jpg": "train pug", "all/b.jpg": "validation pug", "all/c.jpg": "test lab"},
            {
                "train.csv": "id,breed\na,pug",
                "val.csv": "id,breed\nb,pug",
                "test_labels.csv": "c,lab",
            },
        ),
        (
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"info.csv": "file,split\na.jpg,train\nb.jpg,test"},
        ),
        (
            {
                "train/cat/a.jpg": "train cat",
                "train/dog/b.jpg": "train dog",
                "val/cat/c.jpg": "validation cat",
            },
            {"train.csv": "id,label\na,cat\nb,dog\nc,cat"},
        ),
        pytest.param(
            {"a.jpg": "train cat", "b.jpg": "test dog"},
            {"labels.csv": "file,label,Usage\na.jpg,cat,Training\nb.jpg,dog,PublicTest\nSum,,2"},
            id="a column of splits under another title",
        ),
        pytest.param(
            {"a.jpg": "train bus", "b.jpg": "train train", "c.jpg": "train test_car"},
            {"labels.csv": "file,vehicle\na.jpg,bus\nb.jpg,train\nc.jpg,test_car"},
            id="classes that are named like splits",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "train/dog/b.jpg": "train dog", "test/c.jpg": None},
            {"test_preds.csv": "file,label\nc.jpg,cat"},
            id="a model's predictions",
        ),
        pytest.param(
            {"train/a.jpg": "train pug", "test/b.jpg": "test pug"},
            {"train.csv": "id,breed\na,pug", "test.csv": "ID,Breed\nb,pug"},
            id="titles in another case",
        ),
        pytest.param(
            {"a.jpg": "train nv", "b.jpg": "train mel"},
            {"metadata.csv": "image,label,dataset\na,nv,vienna\nb,mel,sydney"},
            id="a column called dataset that has no splits",
        ),
        pytest.param(
            {f"all/{n}.jpg": "train good" for n in "abcde"} | {"all/f.jpg": "test bad"},
            {"train.txt": "".join(f"{n}.jpg good\n" for n in "abcde"), "test.txt": "f.jpg bad"},
            id="one class in train",
        ),
        pytest.param(
            {"cat/1.jpg": "train cat", "dog/1.jpg": "test dog"},
            {"train.csv": "file,class\n1.jpg,cat", "test.csv": "file,class\n1.jpg,dog"},
            id="rows that only their class tells apart",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "validation dog"},
            {"x.csv": "path,is_valid\ncat/a.jpg,False\ndog/b.jpg,True"},
            id="fastai's column",
        ),
        pytest.param(
            {"a.jpg": "train cat", "b.jpg": "test dog"},
            {"labels.csv": "file,label,train\na.jpg,cat,1\nb.jpg,dog,0"},
            id="a flag for train",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "validation dog"},
            {"x.csv": "file,use\na.jpg,train\nb.jpg,val"},
            id="a column of splits under any title",
        ),
        ({"cat/a.jpg": "train cat", "dog/b.jpg": "train dog", "test/cat/c.jpg": "test cat"}, {}),
        pytest.param(
            {"bus/a.jpg": "train bus", "train/b.jpg": "train train"},
            {"bus.txt": "a.jpg", "train.txt": "b.jpg"},
            id="a list for each class",
        ),
        pytest.param(
            {"train-jpg/a.jpg": "train haze", "test-jpg/b.jpg": None},
            {"train_v2.csv": "image_name,tags\na,haze"},
            id="a lone table for train",
        ),
        pytest.param(
            {"aug_train/cat/a.jpg": "train cat", "clean_val/cat/b.jpg": "validation cat"}
            | {"figures/plot.png": None},
            {},
            id="two longer names beside another folder",
        ),
        pytest.param(
            {"beaker/a.jpg": "train beaker", "test_tube/b.jpg": "train test_tube"},
            {
                "beaker_sources.csv": "file,url\na.jpg,x",
                "test_tube_sources.csv": "file,url\nb.jpg,x",
            },
            id="a table for each class",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"food_train.txt": "a.jpg", "food_test.txt": "b.jpg", "logs/test.txt": "accuracy 0.93"},
            id="a log with a plain name",
        ),
        pytest.param(
            {"cat/a.jpg": "train cat", "dog/b.jpg": "test dog"},
            {"meta/train/list.txt": "cat/a.jpg", "meta/test/list.txt": "dog/b.jpg"},
            id="lists in folders that are named like splits",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "train/dog/b.jpg": "validation dog"}
            | {"test/cat/c.jpg": "test cat"},
            {"cub_train.txt": "a.jpg", "cub_val.txt": "b.jpg"},
            id="lists that divide the folder for train",
        ),
        pytest.param(
            {"train/cat/a.jpg": "train cat", "test/dog/b.jpg": "test dog"},
            {"origin.csv": "file,source_dataset\na.jpg,coco_val2017\nb.jpg,coco_train2017"},
            id="a column of origins",
        ),
        pytest.param(
            {"bullet_train/a.jpg": "train bullet_train", "test_tube/b.jpg": "test test_tube"}
            | {"license_plate/c.jpg": "train license_plate"},
            {"train.txt": "a.jpg\nc.jpg", "test.txt": "b.jpg", "LICENSE.txt": "Free"},
            id="lists that share words with classes",
        ),
        pytest.param(
            {"a.jpg": "train cat", "b.jpg": "test dog"},
            {"0_labels.csv": "file,label,set\na.jpg,cat,train"}
            | {"1_labels.csv": "file,label,set\nb.jpg,dog,test"},
            id="a column with one split in each table",
        ),
        (
            {"bus/a.jpg": "train bus", "train/b.jpg": "train train"},
            {"train/files.txt": "b.jpg"},
        ),
        ({"text/a.jpg": "train text", "annotations/b.jpg": "train annotations"}, {}),
        ({f"{name}/1.jpg": f"train {name}" for name in ("train", "test_tube")}, {}),
        (
            {"cat/1.jpg": "train cat", "dog/2.jpg": "train dog"},
            {"train_log.csv": "epoch,loss\n1,.5"},
        ),
    ],
)
def test_class_folders_as_they_unpack(source, data_dir, expected, texts):
    builder = build_tiny_folders(tree(source, " ".join(expected), texts), data_dir, test_fraction=0)
    assert classes_and_splits(builder) == {path: own for path, own in expected.items() if own}
    assert all(path.startswith(tuple(left_out(builder))) for path in expected if not expected[path])
