nvlsim_layer(pcie SOURCES pcie_port.cpp USES core protocol phy link)
