localrules:
    archive,


use rule pin_model as archive with:
    input:
        archive_job(STUDY).inputs,
    output:
        PATHS.archive,
    log:
        PATHS.log("archive"),
    params:
        arguments=verbatim(archive_job(STUDY).arguments),
