"""The one check: does our reading explain the source?

1. Every image is stored, or left out for a reason that the source or the user gave (`images`).
2. Every file that could hold labels or splits was used, agrees, or is ignored (`files`).
3. An image is a negative only if the source says that it has no objects (`boxes`).
4. The result makes sense (`classes`, `masks`, `splits`).

The first doubt is raised, with the readings that would end it. So the order below is that in
which causes come before their effects: a list that is no split leaves images out, and it is the
list that the user should hear of.
"""

from imagenet_ilsvrc_tfds.sources.own import class_folders, labelled_boxes
from imagenet_ilsvrc_tfds.sources.own.checks import boxes, classes, files, images, masks, splits
from imagenet_ilsvrc_tfds.sources.own.contents import Listing
from imagenet_ilsvrc_tfds.sources.own.draft import BoxesDraft, FoldersDraft
from imagenet_ilsvrc_tfds.sources.own.options import BoxesOptions, FoldersOptions


def checked_folders(listed: Listing, options: FoldersOptions) -> FoldersDraft:
    draft = class_folders.read(listed, options)
    if draft.is_from_full_table:
        images.require_paired(draft)
        classes.warn_of_untrained(draft)
        return draft
    files.require_current_tables(draft)
    files.require_same_labels(draft)
    images.require_one_class_each(draft)
    splits.require_true_lists(draft)
    classes.require_one_level(draft)
    masks.require_none(draft)
    masks.require_none_in_place_of_images(draft)
    images.require_explained(draft)
    files.require_explained(draft)
    classes.require_likely_names(draft)
    classes.require_several(draft)
    splits.require_none_overlooked(draft)
    classes.require_one_spelling(draft)
    classes.require_shared(draft)
    return draft


def checked_boxes(listed: Listing, options: BoxesOptions) -> BoxesDraft:
    draft = labelled_boxes.read(listed, options)
    boxes.require_agreeing_formats(draft)
    boxes.require_current_files(draft)
    boxes.require_likely_boxes(draft)
    masks.require_none_in_place_of_images(draft)
    masks.require_none(draft)
    boxes.require_named_images(draft)
    splits.require_true_lists(draft)
    splits.require_known_subsets(draft)
    boxes.require_true_negatives(draft)
    boxes.require_labelled_files(draft)
    images.require_explained(draft)
    files.require_explained(draft)
    splits.require_none_overlooked(draft)
    classes.require_one_spelling(draft)
    classes.require_some_shared(draft)
    return draft
