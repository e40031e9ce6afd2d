#!/usr/bin/env bash
# Starts local MPI processes, even as root or with too few cores, and keeps them to shared memory and loopback.
# Usage: run.sh MPIEXEC PROCESSES PROGRAM [ARGUMENT...]
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_tcp_if_include=lo
export HYDRA_IFACE=lo UCX_TLS=self,sm
exec "$1" -n "${@:2}"
