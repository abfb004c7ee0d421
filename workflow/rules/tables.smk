from qkscore.study.kinds import SHARED


# The config as tables and archives need it.
rule save_config:
    output:
        config="results/{study}/config.yaml",
    log:
        "results/{study}/logs/save_config.log",
    localrule: True
    params:
        text=verbatim(as_yaml(STUDY.portable_config())),
    run:
        write_text(Path(output.config), params.text)


# One rule for each table or figure, so that `snakemake NAME` makes it. Each has only those inputs
# that resources/tables/catalogue.yaml says it reads.
for table in TABLES:

    rule:
        name:
            table.name
        input:
            **read_by(
                table,
                splits="results/{study}/splits/{dataset}.json",
                provenance="results/{study}/calibrations/{model}/{dataset}/provenance.json",
                heads="results/{study}/calibrations/{model}/{dataset}/heads.csv",
                results="results/{study}/calibrations/{model}/{dataset}/results.csv",
                outcomes="results/{study}/calibrations/{model}/{dataset}/outcomes.parquet",
                transfers="results/{study}/calibrations/{model}/{dataset}/transfers.parquet",
                ablations="results/{study}/ablations/{model}",
            ),
            config=f"results/{STUDY.name}/config.yaml",
        output:
            paper=[f"paper_tables/{STUDY.name}/{table.name}.{ending}" for ending in table.formats],
            markdown=f"results/{STUDY.name}/report/{table.name}.md" if table.has_text else [],
            section=f"results/{STUDY.name}/report/{table.name}.section",
            page=report(
                f"results/{STUDY.name}/report/{table.name}.html",
                caption="../report/result.rst",
                category=table.about["topic"],
                labels={"result": table.about["title"], "name": table.name},
            ),
        log:
            f"results/{STUDY.name}/logs/tables/{table.name}.log",
        localrule: True
        conda:
            ANALYSIS_ENV
        params:
            name=table.name,
            about=table.about,
            labels=table.labels,
            options=table.options,
            content=content(*table.resources),
            code=fingerprint("steps.table", f"tables.{table.kind}"),
        shell:
            "qkscore table --name {params.name} --config {input.config:q} --splits {input.splits:q} "
            "--provenance {input.provenance:q} --heads {input.heads:q} --results {input.results:q} "
            "--outcomes {input.outcomes:q} --transfers {input.transfers:q} "
            "--ablations {input.ablations:q} "
            "--out {output.paper:q} {output.markdown:q} {output.section:q} {output.page:q} "
            "2>&1 | tee {log:q}"


# One page with the findings, and then every table and figure.
rule summary:
    input:
        config=f"results/{STUDY.name}/config.yaml",
        provenance=for_pairs(
            "results/{study}/calibrations/{model}/{dataset}/provenance.json", STUDY.pairs()
        ),
        outcomes=for_pairs(
            "results/{study}/calibrations/{model}/{dataset}/outcomes.parquet", STUDY.pairs()
        ),
        sections=[getattr(rules, table.name).output.section for table in TABLES],
    output:
        page=report(
            f"paper_tables/{STUDY.name}/summary.html",
            caption="../report/summary.rst",
            category="Audit and summary",
            labels={"result": "Findings, and every table and figure", "name": "summary"},
        ),
    log:
        f"results/{STUDY.name}/logs/summary.log",
    localrule: True
    conda:
        ANALYSIS_ENV
    params:
        content=content(*SHARED),
        code=fingerprint("steps.summary"),
    shell:
        "qkscore summary --config {input.config:q} --provenance {input.provenance:q} "
        "--outcomes {input.outcomes:q} --sections {input.sections:q} "
        "--out {output.page:q} 2>&1 | tee {log:q}"
