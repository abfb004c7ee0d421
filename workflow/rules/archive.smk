use rule pin_model as archive with:
    input:
        archive_job(STUDY).inputs,
    output:
        PATHS.archive,
    log:
        PATHS.log("archive"),
    params:
        arguments=archive_job(STUDY).arguments,
