"""The launcher's work before a pipeline: from a call's arguments to a `Job`, with its work folder filled."""

import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence

from shardsmith import layout, storage
from shardsmith.errors import UsageError
from shardsmith.labels.label_map import read_label_map
from shardsmith.storage import settings as storage_settings
from transforms.build import code_digest
from transforms.config.option_text import flag_name
from transforms.config.options import Options
from transforms.config.settings import Settings
from transforms.discovery.account import Account
from transforms.discovery.arguments import list_sources, parse_source
from transforms.discovery.audit import audit, paths_read
from transforms.discovery.chunks import chunked, estimated_bytes, source_digest
from transforms.discovery.record_sources import refuse_own_records
from transforms.discovery.source import detect
from transforms.exports import with_export_options
from transforms.formats.records.record import datasets_in
from transforms.growth import additions as growth
from transforms.growth import snapshot
from transforms.growth.contradictions import refuse_contradictions, shrinking_as
from transforms.job import Job
from transforms.kinds import kind_called
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Kind
from transforms.listing.archives import reading_archives
from transforms.listing.folder_parts import walk_here
from transforms.listing.listing import Listing
from transforms.listing.output_folder import refuse_hidden_images
from transforms.listing.overwriting import OutputFile, refuse_overwriting
from transforms.listing.versions import SourceVersions
from transforms.listing_job import ClusterWalk, ListingJob
from transforms.model import names
from transforms.model.growth import Earlier
from transforms.model.roots import Roots
from transforms.model.source import FileGroup, Source
from transforms.pairing.homes import choose_homes
from transforms.publishing import ownership
from transforms.workdir.lifecycle import open_work_folder
from transforms.workdir.work_folder import WorkFolder

_ONLY_FOR_FILES = ("format", "ignore", "encoding", "column", "box_format", "class_name", "masks", "label_pattern")


@contextlib.contextmanager
def open_job(
    kind: str | type[Kind],
    *sources: storage.StrPath,
    output: storage.StrPath | None = None,
    options: Options | None = None,
    work_dir: storage.StrPath | None = None,
    expected_rows: int = 100_000,
) -> Iterator[Job]:
    """Looks at the sources and holds the output's lock. Run the pipeline inside the block.

    With no `output`, the job writes no shards, and works in a temporary folder under `work_dir`.
    With no source, it is for `FromRows`. `expected_rows` then sizes its shuffles, and never changes the dataset.
    """
    if sources:
        opening = job_that_writes((), kind, *sources, output=output, options=options, work_dir=work_dir)
    else:
        opening = _job_for_rows(kind, output, options or Options(), work_dir, expected_rows)
    with opening as job:
        yield dataclasses.replace(job, may_have_own_steps=True)


@contextlib.contextmanager
def _job_for_rows(
    kind_or_name: str | type[Kind],
    output: storage.StrPath | None,
    options: Options,
    work_dir: storage.StrPath | None,
    expected_rows: int,
) -> Iterator[Job]:
    kind = _kind_of(kind_or_name, options.settings)
    options.require_kind(kind.name)
    if kind.row_label is None:
        raise UsageError(f"The kind {kind.name} takes no rows. Name a source.")
    for name in _ONLY_FOR_FILES:
        if getattr(options, name) and getattr(options, name) != getattr(Options, name):
            raise UsageError(f"{flag_name(name)} is for a source's files, and this job takes rows. Leave it out.")
    row_folder, *others = options.settings.listing.image_folders or ["."]
    if others:
        raise UsageError("--images is where the relative paths of rows start. Give only one.")
    label_map, kind = _given_classes(options, kind), kind.configured(Listing(Roots({}), {}, {}), [])
    source = Source(Roots({}), "", max(expected_rows, 1), "train", ("rows of a PCollection",), ())
    folder = None if output is None else storage.absolute(output)
    with _work_folder(folder, kind, work_dir) as work:
        work.write_account(Account(0, 0, {}))
        earlier, kind = _continued(folder, work, kind, options.settings)
        if earlier:
            work.write_earlier(earlier)
        work.write_chunk(0, [])  # It tells the workers that this run goes on.
        job = Job(kind, source, options, label_map, folder, work, folder is not None, 0, 0, 0, grows=bool(earlier))
        yield dataclasses.replace(
            job, storage_settings=storage_settings.CURRENT.get(), row_folder=storage.absolute(row_folder)
        )


@contextlib.contextmanager
def job_that_writes(
    files: Sequence[OutputFile],
    kind_or_name: str | type[Kind],
    *sources: storage.StrPath,
    output: storage.StrPath | None = None,
    options: Options | None = None,
    work_dir: storage.StrPath | None = None,
    has_only_our_steps: bool = False,
    run_listing: Callable[[ListingJob], None] | None = None,
) -> Iterator[Job]:
    """As `open_job`, for a command that also writes `files`. None of them may be an input.

    `has_only_our_steps` lets a run that passes leave its examples for the next incremental one.
    `run_listing` runs a job on the cluster, if a bucket turns out too large for this process to list.
    """
    options = options or Options()
    settings = options.settings
    kind = _kind_of(kind_or_name, settings)
    if not sources:
        raise UsageError("Name a source: the dataset's folder, or its annotation file.")
    options.require_kind(kind.name)
    label_map = _given_classes(options, kind)
    folder = None if output is None else storage.absolute(output)
    with contextlib.ExitStack() as stack:

        @functools.cache
        def work_folder() -> WorkFolder:
            """Opens the work folder as late as can be, so that a refused source leaves the output untouched."""
            return stack.enter_context(_work_folder(folder, kind, work_dir))

        encoding = settings.formats.text_encoding
        archives = stack.enter_context(reading_archives(encoding, lambda: work_folder().new_file("unpacked")))
        arguments = [parse_source(source, settings.formats, archives) for source in sources]
        taken: tuple[str, ...] = ()
        if (exported := with_export_options(options, arguments, kind.name)) != options:
            options, settings, kind = exported, exported.settings, kind.of(exported.settings)
            # Classes may have been added to the files since.
            label_map = label_map or _given_classes(options, kind, may_grow=True)
            taken = (f"options in {layout.EXPORT_LOG}",)
        walk = ClusterWalk(options, folder, work_folder, run_listing) if run_listing else walk_here
        listed = list_sources(arguments, settings.listing, folder or "", archives, walk)
        refuse_hidden_images(listed.hidden, folder or "")
        listing = listed.listing
        refuse_own_records(arguments, listing, folder or "")
        source, groups, choices = detect(arguments, listed, kind.search, settings.formats)
        source = dataclasses.replace(
            source, notes=(*source.notes, *archives.notes()), description=(*source.description, *taken)
        )
        datasets = (own for own in datasets_in(groups).values() if own.kind == kind.name)
        options = options.inheriting({own.folder: kind.options_of(own) for own in datasets})
        kind = kind.of(options.settings).configured(listing, groups)
        named_files = list(map(storage.absolute, settings.listing.named_files))
        side_files = [*kind.files_read(), *map(listing.roots.relative, filter(listing.roots.hold, named_files))]
        account = audit(listed, choices, groups, side_files, kind.search, settings.formats)
        for file in files:
            read = itertools.chain(
                (names.join(group.folder, name) for group in groups if group.use != "unknown" for name in group.files),
                paths_read(listing, choices, side_files),
            )
            refuse_overwriting(
                file,
                itertools.chain(map(listing.roots.locate, read), named_files, archives.opened),
                map(listing.roots.locate, itertools.chain(listing.all_paths(), listed.ignored.paths)),
            )
        work = work_folder()
        work.write_account(account)
        earlier, kind = _continued(folder, work, kind, options.settings)
        size = estimated_bytes(listing, source, groups)
        job = Job(kind, source, options, label_map, folder, work, folder is not None, 0, 0, size, grows=bool(earlier))
        memory = additions = None
        # On a cluster's shared disk, one process would take too long over the versions. Buckets and archives list them.
        if folder and (options.runs_locally or listing.has_versions):
            versions = SourceVersions(listing)
            job = dataclasses.replace(job, source_digest=source_digest(versions, arguments))
            # A cluster may repeat a task, which would then save its examples twice.
            if has_only_our_steps and options.runs_locally and source.image_count >= growth.FEWEST_IMAGES:
                memory = growth.SourceMemory(work, versions, groups, _pairing_setting(job))
                additions = memory.additions(listing, job.reader) if earlier else None
                stack.enter_context(memory.remembering(additions))
        if earlier:
            work.write_earlier(dataclasses.replace(earlier, paired=tuple(additions.saved.batches if additions else ())))
        job = _with_chunks(job, additions.groups if additions else groups, listing)
        del listed, listing, groups, choices, account
        yield dataclasses.replace(job, storage_settings=storage_settings.CURRENT.get(), saves_pairs=bool(memory))


def _kind_of(kind_or_name: str | type[Kind], settings: Settings) -> Kind:
    return (kind_called(kind_or_name) if isinstance(kind_or_name, str) else kind_or_name).of(settings)


def _work_folder(
    output: str | None, kind: Kind, work_dir: storage.StrPath | None
) -> contextlib.AbstractContextManager[WorkFolder]:
    if output:
        ownership.refuse_foreign_files(output, [layout.FINDINGS, kind.class_file])
    return open_work_folder(output, work_dir)


def _continued(output: str | None, work: WorkFolder, kind: Kind, settings: Settings) -> tuple[Earlier | None, Kind]:
    """The dataset that an incremental run brings up to date, and the kind that keeps its ids."""
    if not output or not (earlier := _earlier_dataset(output, work, settings)):
        return None, kind
    refuse_contradictions(earlier.manifest, output, kind, settings)
    return earlier, shrinking_as(earlier.manifest, kind, settings).continuing(earlier.manifest.classes)


def _with_chunks(job: Job, groups: Sequence[FileGroup], listing: Listing) -> Job:
    """The job, once the files that it is to read are in its work folder."""
    tables, others = 0, []
    for group in groups:
        if job.reader.is_large(group, listing.ref):
            job.work.write_table(tables, next(chunked([group], listing))[0])
            tables += 1
        else:
            others.append(group)
    chunks = job.work.write_chunks(chunked(others, listing, job.batch_growth))
    annotation_files = sum(len(group.files) for group in groups if group.use == "annotations")
    holding = {entry.name for entry in job.kind.search.formats if entry.holds_images}
    has_only_records = all(group.format in holding for group in groups if group.use in ("images", "annotations"))
    return dataclasses.replace(
        job,
        chunks=chunks,
        large_tables=tables,
        annotation_files=annotation_files,
        homes=None if has_only_records else choose_homes(groups),
        has_only_records=has_only_records,
    )


def _pairing_setting(job: Job) -> str:
    """All that decides what a run makes of its files, but for the files."""
    later_steps = ("workers", "force", "incremental", "shards", "shard_size", "max_rejects")
    options = dataclasses.replace(job.options, **{name: getattr(Options, name) for name in later_steps})
    source = job.source.roots, job.source.image_folder, job.source.fallback_split
    return ascii((code_digest(), job.kind, options, source))


def _given_classes(options: Options, kind: Kind, may_grow: bool = False) -> GivenClasses | None:
    path = options.label_map
    return GivenClasses(os.path.basename(path), read_label_map(path, kind.first_id), may_grow) if path else None


def _earlier_dataset(output: str, work: WorkFolder, settings: Settings) -> Earlier | None:
    """The dataset that the run is to bring up to date, if it is an incremental one."""
    if manifest := ownership.earlier_manifest(output):
        snapshot.discard(work)
        return snapshot.take(output, manifest, work) if settings.shards.incremental else None
    return snapshot.resume(work) if settings.shards.incremental and ownership.is_being_replaced(output) else None
