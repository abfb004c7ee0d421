ARCHIVE = archive_job(STUDY)


localrules:
    archive,


use rule pin_model as archive with:
    input:
        ARCHIVE.inputs,
    output:
        PATHS.archive,
    log:
        PATHS.log("archive"),
    params:
        arguments=verbatim(ARCHIVE.arguments),
