$(BUILD)/coordinator/job/blend_file.o: jobs/blender_job.py $(wildcard jobs/lightfarm_blender/*.py)
