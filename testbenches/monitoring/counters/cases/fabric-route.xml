<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
	<attached_gpus>2</attached_gpus>
	<gpu id="00000008:01:00.0">
		<power_smoothing>Insufficient Permissions</power_smoothing>
		<product_name>NVIDIA GB200</product_name>
		<uuid>GPU-11112220-aaaa-bbbb-cccc-000000000000</uuid>
		<gpu_recovery_action>None</gpu_recovery_action>
		<ecc_errors>
			<volatile>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
		</ecc_errors>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<cliqueId>7</cliqueId>
			<clusterUuid>11112222-3333-4444-5555-666677778888</clusterUuid>
			<health>
				<summary>Healthy</summary>
				<bandwidth>Full</bandwidth>
				<route_recovery_in_progress>False</route_recovery_in_progress>
				<route_unhealthy>False</route_unhealthy>
				<access_timeout_recovery>False</access_timeout_recovery>
				<incorrect_configuration>None</incorrect_configuration>
			</health>
		</fabric>
		<processes>
		</processes>
	</gpu>
	<gpu id="00000009:01:00.0">
		<product_name>NVIDIA GB200</product_name>
		<uuid>GPU-11112221-aaaa-bbbb-cccc-000000000001</uuid>
		<gpu_recovery_action>None</gpu_recovery_action>
		<ecc_errors>
			<volatile>
				<dram_uncorrectable>0</dram_uncorrectable>
			</volatile>
		</ecc_errors>
		<fabric>
			<state>Completed</state>
			<status>Success</status>
			<cliqueId>7</cliqueId>
			<clusterUuid>11112222-3333-4444-5555-666677778888</clusterUuid>
			<health>
				<summary>Healthy</summary>
				<bandwidth>Full</bandwidth>
				<route_recovery_in_progress>False</route_recovery_in_progress>
				<route_unhealthy>True</route_unhealthy>
				<access_timeout_recovery>False</access_timeout_recovery>
				<incorrect_configuration>None</incorrect_configuration>
			</health>
		</fabric>
		<processes>
		</processes>
	</gpu>
</nvidia_smi_log>
