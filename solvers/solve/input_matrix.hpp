#pragma once

#include "solvers/checks/norms.hpp"
#include "solvers/factor/factors.hpp"
#include "solvers/factor/sweep.hpp"
#include "solvers/solve/input.hpp"

namespace ladle::solvers {

// M as it was before it was factored. It feeds the sweep, is measured on the way, and later
// multiplies the solutions to check them. Each rank reads its own blocks.
template <Scalar T>
class InputMatrix final : public PanelSource<T> {
 public:
  // `copy` has room to keep some of this rank's first panels. If M is `mirrored`, its blocks below
  // the diagonal stand for those above, which are never read.
  InputMatrix(const Input<T>& input, const MatrixNorms& norms, Kernels<T>& kernels,
              PanelStore<T>& panels, DeviceBytes copy, bool mirrored, JobContext& job)
      : input_(input),
        norms_(norms),
        kernels_(kernels),
        panels_(panels),
        copy_(copy),
        mirrored_(mirrored),
        log_(job.log),
        filling_(job.device.make_stream(Priority::high)) {}

  PanelStore<T>& panels() const { return panels_; }

  // A panel's place in the copy.
  bool has_room_for(Index panel) const { return layout_.stored_bytes(panel).end <= copy_.size(); }
  Panel<T> kept(Index panel) const;

  Event read(const Panel<T>& to) override;
  bool read_together(Range panels) override;
  void arrived(Index number, const Panel<T>& panel, Stream& stream) override;

  // The rest is collective.

  void start_norms();
  // Reads what has not arrived since start_norms(), and collects the norms.
  void finish_norms();

  // poequb: the same scales on both sides keep A Hermitian.
  void scale_by_diagonal(Scaling& scaling);

  // Y = op(M) X, where both have M's height, as in Factors::solve. All ranks have the same X. Each
  // is left with a term of Y, and the caller adds them up.
  void multiply(Op op, Matrix<T> x, Matrix<T> y);

  // Y = A X likewise, for a few columns and an A with plain rows. The host's threads multiply
  // what they read while it is in their caches, which is less work than sending it to the device.
  void multiply_on_host(HostMatrix<T> x, HostMatrix<T> y);

  // Y = op(M) X, where each process column has its own X, and its ranks their OwnRows of both.
  // M's panels travel along the process rows, so each is still read only once.
  void multiply_distributed(Op op, Matrix<T> x, Matrix<T> y);

 private:
  using Runs = std::vector<BlockCyclic::Run>;
  // Gets entries on the device, and their place in M.
  using Visit = std::function<void(const Box& place, Matrix<T> tile)>;

  Runs own_rows(Range blocks) const { return layout_.rows.runs(blocks, panels_.grid().p()); }
  Runs stored_rows(const Panel<T>& panel) const;
  Event fill(const Runs& rows, const Panel<T>& to);
  void stream_tiles(Index panel, const Runs& rows, const Visit& queue_work);
  void for_each_tile(Index panel, const Visit& queue_work);
  Runs multiplied_rows(Index panel) const {
    return own_rows({mirrored_ ? panel : 0, layout_.rows.blocks()});
  }
  bool is_kept(Index panel) const { return arrived_[panel] && has_room_for(panel); }
  Range mirrored_rows(const Box& place) const;
  void measure(const Box& place, Matrix<T> tile, Stream& stream) const;

  const Input<T>& input_;
  const MatrixNorms& norms_;
  Kernels<T>& kernels_;
  PanelStore<T>& panels_;
  const SweepLayout& layout_ = panels_.layout();
  DeviceBytes copy_;
  bool mirrored_;
  JobLog& log_;
  std::unique_ptr<Stream> filling_;  // for a source that works on the device
  std::vector<bool> arrived_ = std::vector<bool>(layout_.panels());
};

}  // namespace ladle::solvers
