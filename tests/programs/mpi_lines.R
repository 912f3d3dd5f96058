# See mpi_lines.c.
task <- commandArgs(trailingOnly = TRUE)
cat("before\n")
library(Rmpi)
rank <- mpi.comm.rank(0)
cat("after\n")
invisible(mpi.barrier(0))
if (rank == 1 && task == "abort") mpi.abort(0)
if (rank == 1 && task != "rows") tools::pskill(Sys.getpid(), if (task == "kill") 9 else 11)
for (row in seq_len(if (task == "rows") 20 else 0) - 1) {
  cat(rank, ",", row, ",", strrep("0", 900), "\n", sep = "")
  if (row == 9) Sys.sleep(1.2)
}
invisible(mpi.barrier(0))
mpi.quit()
