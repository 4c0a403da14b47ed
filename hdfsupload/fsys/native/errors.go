package native

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"

	"sparkship/hdfsupload/fsys"
)

// unreachable is a NameNode that refuses connections, drops them or stays silent.
type unreachable struct{ error }

// notActive is a NameNode that is up and expects that it, or its peer, will soon serve.
type notActive struct{ error }

// explain gives an error of the library the server's own words, and sorts it by what may help.
func (s *session) explain(err error) error {
	var remote hdfs.Error
	switch {
	case err == nil:
		return nil
	case errors.As(err, &remote):
		return fromServer(remote.Exception(), remote.Message())
	case errors.Is(err, fs.ErrPermission):
		return fsys.Final(errors.New(firstLine(cmp.Or(s.reply.message("AccessControlException"), err.Error()))))
	case strings.Contains(err.Error(), "StandbyException"):
		return notActive{errors.New(firstLine(cmp.Or(s.reply.message("StandbyException"), "no NameNode is active")))}
	case s.broken.Load():
		return unreachable{fmt.Errorf("no NameNode answers: %s", strings.TrimPrefix(err.Error(), "no available namenodes: "))}
	}
	return err
}

func fromServer(exception, message string) error {
	err := errors.New(firstLine(cmp.Or(message, exception)))
	switch exception[strings.LastIndexByte(exception, '.')+1:] {
	case "RetriableException", "StandbyException", "ObserverRetryOnActiveException":
		return notActive{err}
	case "SafeModeException", "DSQuotaExceededException", "NSQuotaExceededException", "QuotaByStorageTypeExceededException",
		"AccessControlException", "ParentNotDirectoryException":
		return fsys.Final(err)
	}
	return err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// replyWindow holds an exception with its stack trace.
const replyWindow = 32 << 10

// reply is the end of what a NameNode has sent.
type reply struct {
	mutex sync.Mutex
	data  []byte
}

func (r *reply) add(p []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.data = append(r.data, p...)
	r.data = slices.Delete(r.data, 0, max(0, len(r.data)-replyWindow))
}

// message returns the text of the latest exception of that class, or "" if replies are encrypted. In
// RpcResponseHeaderProto the text is field 5, which directly follows the class name.
func (r *reply) message(class string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	const field5 = "\x2a"
	at := bytes.LastIndex(r.data, []byte(class+field5))
	if at < 0 {
		return ""
	}
	rest := r.data[at+len(class+field5):]
	length, n := binary.Uvarint(rest)
	if n <= 0 || length > uint64(len(rest)-n) {
		return ""
	}
	return string(rest[n:][:length])
}
