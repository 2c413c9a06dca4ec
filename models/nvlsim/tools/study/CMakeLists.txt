nvlsim_layer(study COLD
  SOURCES
    arguments.cpp campaign.cpp check_points.cpp csv.cpp fault_sites.cpp fingerprint.cpp points.cpp
    record.cpp row.cpp runner.cpp slurm.cpp statistics.cpp study_file.cpp values.cpp work_folder.cpp
  USES core topology scenario result)
